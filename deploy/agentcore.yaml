AWSTemplateFormatVersion: "2010-09-09"
Description: An AgentCore harness for Bulldog, with its memory, its role and the policy that a runner needs.

Parameters:
  Name:
    Type: String
    Description: Names the harness and its memory.
    AllowedPattern: "[A-Za-z][A-Za-z0-9_]{0,39}"
  ModelId:
    Type: String
    Description: A Bedrock model or inference profile. The agent can call no other.
    AllowedPattern: "[A-Za-z0-9.:-]+"
  FoundationModelId:
    Type: String
    Description: The model behind ModelId, which is the same id without a prefix such as "us.".
    AllowedPattern: "[A-Za-z0-9.:-]+"

Resources:
  # With no strategy it keeps conversations, and draws no long-term records from them.
  Memory:
    Type: AWS::BedrockAgentCore::Memory
    Properties:
      Name: !Ref Name
      EventExpiryDuration: 30

  # The agent's shell can read this role's credentials.
  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: bedrock-agentcore.amazonaws.com }
            Action: sts:AssumeRole
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
      Policies:
        - PolicyName: harness
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: OneModel
                Effect: Allow
                Action: [bedrock:InvokeModel, bedrock:InvokeModelWithResponseStream]
                Resource:
                  - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/${FoundationModelId}
                  - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${ModelId}
              - Sid: OwnMemory
                Effect: Allow
                Action:
                  - bedrock-agentcore:CreateEvent
                  - bedrock-agentcore:DeleteEvent
                  - bedrock-agentcore:GetEvent
                  - bedrock-agentcore:ListEvents
                Resource: !GetAtt Memory.MemoryArn
              - Sid: OwnIdentity
                Effect: Allow
                Action: bedrock-agentcore:GetWorkloadAccessToken
                Resource:
                  - !Sub arn:${AWS::Partition}:bedrock-agentcore:${AWS::Region}:${AWS::AccountId}:workload-identity-directory/default
                  - !Sub arn:${AWS::Partition}:bedrock-agentcore:${AWS::Region}:${AWS::AccountId}:workload-identity-directory/default/workload-identity/harness_${Name}-*
              - Sid: OwnLogs
                Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:DescribeLogStreams, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:/aws/bedrock-agentcore/runtimes/harness_${Name}-*
              # The harness's image comes from ECR Public, and neither action takes a resource.
              - Sid: PullImage
                Effect: Allow
                Action: [ecr-public:GetAuthorizationToken, sts:GetServiceBearerToken]
                Resource: "*"

  Harness:
    Type: AWS::BedrockAgentCore::Harness
    Properties:
      HarnessName: !Ref Name
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      Model:
        BedrockModelConfig:
          ModelId: !Ref ModelId
      SystemPrompt:
        - Text: Keep your files in /mnt/workspace. Nothing else on this machine outlasts a pause.
      Memory:
        AgentCoreMemoryConfiguration:
          Arn: !GetAtt Memory.MemoryArn
      # These bound an invocation whose runner has died.
      MaxIterations: 200
      TimeoutSeconds: 3600
      Environment:
        AgentCoreRuntimeEnvironment:
          NetworkConfiguration:
            NetworkMode: PUBLIC
          LifecycleConfiguration:
            IdleRuntimeSessionTimeout: 900
            MaxLifetime: 28800
          FilesystemConfigurations:
            - SessionStorage:
                MountPath: /mnt/workspace

  # It leaves out InvokeAgentRuntimeCommand, which would run commands past the agent.
  CallerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets Bulldog use one harness, and clean up after it.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - bedrock-agentcore:GetHarness
              - bedrock-agentcore:InvokeHarness
              - bedrock-agentcore:InvokeAgentRuntime
              - bedrock-agentcore:StopRuntimeSession
            Resource:
              - !GetAtt Harness.Arn
              - !Sub ${Harness.Arn}/*
          - Effect: Allow
            Action: [bedrock-agentcore:ListEvents, bedrock-agentcore:DeleteEvent]
            Resource: !GetAtt Memory.MemoryArn

Outputs:
  HarnessArn:
    Value: !GetAtt Harness.Arn
  CallerPolicyArn:
    Description: Attach this to the role that Bulldog runs as.
    Value: !Ref CallerPolicy
